//! What the tests share. The manual's snippets are compiled here too.
