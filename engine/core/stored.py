"""The base of every value that goes into a project file. Its fields' names are the names stored there."""

from pydantic import BaseModel, ConfigDict


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)
