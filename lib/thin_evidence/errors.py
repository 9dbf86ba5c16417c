"""The one exception that the command line shows without a traceback."""


class UserError(Exception):
    """Something that the user can mend. The message names the file, the place and the cure."""
