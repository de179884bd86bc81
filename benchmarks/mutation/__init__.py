"""Mutation testing: would the catalogue's samples catch a wrong edit of a body?"""
