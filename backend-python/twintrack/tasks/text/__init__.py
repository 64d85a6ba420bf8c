"""What the tasks share in reading text: wrappings to take off, and the checks that tell a value from talk."""
