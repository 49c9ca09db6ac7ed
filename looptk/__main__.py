from looptk.cli.main import main

raise SystemExit(main())
