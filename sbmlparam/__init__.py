"""sbmlparam"""
