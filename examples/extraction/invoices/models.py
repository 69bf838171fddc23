from pydantic import BaseModel, field_validator


class Invoice(BaseModel):
    number: str
    total: float
    currency: str

    @field_validator("currency")
    @classmethod
    def is_a_code(cls, currency: str) -> str:
        if not (len(currency) == 3 and currency.isupper()):
            raise ValueError("must be a three-letter code, such as USD or EUR")
        return currency
