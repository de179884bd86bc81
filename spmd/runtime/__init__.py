"""Between a generated stub and the engine: arguments, bodies and their loading."""
