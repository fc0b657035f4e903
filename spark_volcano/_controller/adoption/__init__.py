"""Gangs for jobs that another launcher starts, from the keys of conf/adopt.conf."""
