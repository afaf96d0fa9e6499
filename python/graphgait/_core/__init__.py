"""What every layer uses: checks, messages, ids, threads, stored arrays and linear algebra."""
