"""controlling"""
