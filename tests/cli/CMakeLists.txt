phasor_test(cli FOLDERS . LIBRARIES phasor_cli)
