phasor_test(tensorflow FOLDERS . LIBRARIES phasor_tensorflow)
