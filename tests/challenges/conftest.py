from tests.course.conftest import log_file

__all__ = ["log_file"]
