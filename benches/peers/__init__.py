"""One small adapter for each library that is measured, graphgait included."""
