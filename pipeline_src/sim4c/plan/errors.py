"""The errors that are shown to users as a line, without a traceback."""


class UserError(Exception):
    """Something that the user can put right. The message names the cause and the fix."""


class MissingData(UserError):
    """A data set is not where the settings say."""


class Stopped(UserError):
    """The job was asked to stop, and has saved its place."""
