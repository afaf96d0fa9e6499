from graphgait.cli import main

main()
