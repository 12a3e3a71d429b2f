//! Tool calls in the formats of OpenAI and Anthropic.
