phasor_test(daemon FOLDERS . LIBRARIES phasor_daemon)
