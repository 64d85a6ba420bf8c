"""What the measures share: the peers, the servers, and the way that figures are taken and shown."""
