"""Learning from production. Test runs never look here, so that CI stays reproducible."""
