from modeldsl.cli import main

raise SystemExit(main())
