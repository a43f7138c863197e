"""A loopback mock of the Telegram Bot API, with one bot."""

import itertools
import json
import threading
import time

from tests.live.loopback import LoopbackHandler, LoopbackServer

BOT = {"id": 123456, "is_bot": True, "first_name": "Bot", "username": "mock_bot"}
BOT_TOKEN = "123456:made-up"
POLL_SECONDS = 1


class TelegramServer(LoopbackServer):
    def __init__(self):
        super().__init__(_RequestHandler)
        self.is_polled = False
        self._sent_messages = {}
        self._updates = []
        self._message_ids = itertools.count(1)
        self._condition = threading.Condition()

    def post_message(self, text, sender_id, chat_id):
        """Write to the bot. A negative `chat_id` is a group."""
        sender = {"id": sender_id, "is_bot": False, "first_name": f"User {sender_id}"}
        with self._condition:
            message = self._build_message(chat_id, text, sender)
            self._updates.append({"update_id": len(self._updates) + 1, "message": message})
            self._condition.notify_all()

    def list_sent_texts(self, chat_id):
        """Return the bot's messages in the chat, as last edited."""
        return [message["text"] for message in list(self._sent_messages.values()) if message["chat"]["id"] == chat_id]

    def call_method(self, name, parameters):
        match name:
            case "getMe":
                return BOT
            case "getWebhookInfo":
                return {"url": "", "pending_update_count": 0}
            case "getUpdates":
                self.is_polled = True
                index = max(int(parameters.get("offset") or 0) - 1, 0)
                with self._condition:
                    self._condition.wait_for(lambda: self._updates[index:], POLL_SECONDS)
                    return self._updates[index:]
            case "sendMessage" | "editMessageText":
                message = self._build_message(int(parameters["chat_id"]), parameters["text"], BOT)
                message["message_id"] = int(parameters.get("message_id", message["message_id"]))
                self._sent_messages[message["message_id"]] = message
                return message
        return True

    def _build_message(self, chat_id, text, sender):
        chat = {"id": chat_id, "type": "private"} if chat_id > 0 else {"id": chat_id, "type": "group", "title": "Team"}
        return {
            "message_id": next(self._message_ids),
            "date": int(time.time()),
            "chat": chat,
            "from": sender,
            "text": text,
        }


class _RequestHandler(LoopbackHandler):
    def answer_request(self):
        parameters = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or b"{}")
        result = self.server.call_method(self.path.partition("?")[0].rpartition("/")[2], parameters)
        self.send_body(200, "application/json", json.dumps({"ok": True, "result": result}))
