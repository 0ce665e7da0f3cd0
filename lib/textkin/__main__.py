from textkin.cli import main

raise SystemExit(main())
