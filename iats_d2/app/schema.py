"""What the service answers, for its OpenAPI description."""

from typing import Literal

from pydantic import BaseModel, Field


class Alternative(BaseModel):
    text: str
    angle: float
    mirrored: bool


class Word(BaseModel):
    text: str | None = Field(description="What was read.")
    text_score: float = Field(description="The reader's probability of the whole text.")
    sure: bool = Field(description="Whether the text can be trusted without a look at the photo.")
    score: float = Field(description="How likely it is a word.")
    polygon: list[tuple[float, float]] = Field(
        description="Along the top from the first letter and back, as a viewer shows the photo."
    )
    angle: float = Field(description="The reading direction in degrees, counter-clockwise.")
    mirrored: bool = Field(description="Whether it is a mirror image.")
    line: int = Field(description="The number of its line, or of its row in a list or table.")
    block: int = Field(description="The number of its block, such as a column or a table.")
    layout: Literal["line", "stacked"] = Field(description="`stacked` is letters in a column.")
    alternatives: list[Alternative] = Field(description="Another orientation that came close.")


class Result(BaseModel):
    file_name: str = Field(description="The upload's name, if it had one.")
    width: int = Field(description="In pixels.")
    height: int = Field(description="In pixels.")
    instances: list[Word] = Field(description="The words, in the order in which a person reads.")


class Refusal(BaseModel):
    detail: str = Field(description="What is wrong.")
