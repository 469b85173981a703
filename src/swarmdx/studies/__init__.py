"""The five published recipes, declared over the shared parts."""
