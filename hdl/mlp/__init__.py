"""The coprocessor that turns distances into a City Block MLP's answer."""
