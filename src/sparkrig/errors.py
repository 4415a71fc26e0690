class SparkrigError(Exception):
    """Its message gives the cause and the cure."""

    exit_code = 1


class InputError(SparkrigError):
    exit_code = 2
