from modeldsl.frontends.cli import main

raise SystemExit(main())
