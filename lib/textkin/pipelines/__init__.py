"""One module for each command, and the stages that they share: methods composed over an engine."""
