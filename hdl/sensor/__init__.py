"""The plain streams of ``--sensor`` and ``--no-host``: raw values in, and answers out."""
