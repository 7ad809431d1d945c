"""The services that keep running: the gateway, workers, bridges, roll-outs and forwarding."""
