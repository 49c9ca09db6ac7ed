from looptk.cli import main

raise SystemExit(main())
