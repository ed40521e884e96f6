"""What runs on Beam's workers.

Workers need no Phasor: this package travels inside the pipeline, pickled by value. So it may import
nothing else of Phasor's.
"""
