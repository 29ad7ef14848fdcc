"""predicting"""
