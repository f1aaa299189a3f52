"""A conversation agent for the rig's Home Assistant. Like a language model, it streams its reply, slowly."""

from homeassistant.helpers.discovery import async_load_platform


async def async_setup(hass, config):
    hass.async_create_task(async_load_platform(hass, "conversation", "slow_agent", {}, config))
    return True
