"""The server for the Model Context Protocol, which Thalweg does not have yet."""

from thalweg.xpacks.llm._absent import absent

__all__: list[str] = []
__getattr__ = absent("McpConfig McpServable McpServer PathwayMcp", "See pw.xpacks.llm.servers for REST servers")
