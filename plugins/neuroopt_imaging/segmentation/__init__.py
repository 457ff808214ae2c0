"""Classifying each pixel or voxel with a cascade of small networks."""
