from plant_disease.cli.main import explain_main

explain_main()
