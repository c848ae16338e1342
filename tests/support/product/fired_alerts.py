"""The alerts that a daemon has logged, including those that have resolved since."""

import re


def pages(daemon):
    """The severity and name of each alert above info that has ever fired."""
    return re.findall(r"Alert firing: (?!info )(\w+ \w+)", daemon.log)
