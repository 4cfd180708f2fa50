from edge_reid.cli.app import main

main()
