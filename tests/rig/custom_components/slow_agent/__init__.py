"""conversation.slow_agent, for the rig's Home Assistant. Like a language model, it streams its reply, slowly."""

import asyncio
from dataclasses import replace

from homeassistant.components import conversation

STORY = "Once there was a lighthouse keeper who lived on a small island. He was never lonely. ", "That is the end."
PAUSE_S = 3


class SlowAgent(conversation.ConversationEntity):
    """Tells a story if asked to, and otherwise repeats what it heard. After "morning" it asks to go on."""

    _attr_name = "Slow agent"
    _attr_supports_streaming = True
    supported_languages = "*"

    async def _async_handle_message(self, user_input, chat_log):
        heard = user_input.text.lower()

        async def deltas():
            yield {"role": "assistant"}
            if "story" in heard:
                yield {"content": STORY[0]}
                await asyncio.sleep(PAUSE_S)
            yield {"content": STORY[1] if "story" in heard else f"You said {heard.strip('.!?')}."}

        async for _ in chat_log.async_add_delta_content_stream(self.entity_id, deltas()):
            pass
        result = conversation.async_get_result_from_chat_log(user_input, chat_log)
        return replace(result, continue_conversation="morning" in heard)


async def async_setup(hass, config):
    await hass.data[conversation.DATA_COMPONENT].async_add_entities([SlowAgent()])
    return True
