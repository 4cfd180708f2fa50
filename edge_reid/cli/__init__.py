"""One thin file a command. Each imports its Python twin only when it runs, so that --help is quick."""
