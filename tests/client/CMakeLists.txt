phasor_test(client FOLDERS . LIBRARIES phasor_client)
