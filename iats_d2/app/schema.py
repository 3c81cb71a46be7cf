"""What the service answers, for its OpenAPI description."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field


class Alternative(BaseModel):
    text: str = Field(description="What it reads as that way round.")
    angle: float = Field(description="The reading direction that way round.")
    mirrored: bool = Field(description="Whether it would be a mirror image.")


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
    vertical: Literal["top-to-bottom", "bottom-to-top", "stacked"] | None = Field(
        None, description="How a vertical word runs. Only VTI models give this field."
    )


EXAMPLE: dict[str, Any] = {
    "file_name": "photo.jpg",
    "width": 1280,
    "height": 960,
    "instances": [
        {
            "text": "EXIT",
            "text_score": 0.99,
            "sure": True,
            "score": 0.97,
            "polygon": [[412.0, 80.5], [598.5, 80.5], [598.5, 141.0], [412.0, 141.0]],
            "angle": 0.0,
            "mirrored": False,
            "line": 0,
            "block": 0,
            "layout": "line",
            "alternatives": [],
        }
    ],
}


class Result(BaseModel):
    model_config = ConfigDict(json_schema_extra={"examples": [EXAMPLE]})

    file_name: str = Field(description="The upload's name, if it had one.")
    width: int = Field(description="In pixels.")
    height: int = Field(description="In pixels.")
    instances: list[Word] = Field(description="The words, in the order in which a person reads.")


class Refusal(BaseModel):
    detail: str = Field(description="What is wrong.")
