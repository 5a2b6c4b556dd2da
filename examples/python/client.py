"""Plays episodes on `rollout serve`, through each of its two protocols.

It starts a server of its own on two made-up questions, and needs no model. It needs the `rollout`
command, Python 3.11 and `pip install openenv openreward`.
"""

import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from openenv.core import GenericEnvClient
from openreward import OpenReward

QUESTIONS = "uid,question,answer\nq1,What is 6 times 7?,42\nq2,What is 6 times 9?,54\n"


def policy(messages: list[dict[str, Any]]) -> str:
    """Your model goes here."""
    return "<answer>42</answer>"


def play_openenv(url: str, task_id: str) -> float:
    with GenericEnvClient(base_url=url).sync() as env:
        result = env.reset(task_id=task_id)
        messages = result.observation["messages"]
        while not result.done:
            reply = {"role": "assistant", "content": policy(messages)}
            result = env.step(reply)
            messages += [reply, *result.observation["messages"]]
        return float(result.reward)


def play_openreward(url: str, index: int) -> float:
    # Without these the client puts subdomains before the URL, and asks the internet for updates.
    os.environ["OPENREWARD_API_URL"] = os.environ["OPENREWARD_SESSION_URL"] = url
    os.environ["OPENREWARD_DISABLE_UPDATE_CHECK"] = "1"
    with OpenReward() as client:
        with client.environments.get("officeqa").session(split="train", index=index) as session:
            messages = session.get_messages(format="openai")
            while True:
                reply = policy(messages)
                result = session.call_tool("submit", {"answer": reply})
                if result.finished:
                    return float(result.reward)
                messages.append({"role": "assistant", "content": reply})
                messages += [{"role": "user", "content": block.text} for block in result.blocks]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "questions.csv")
        data.write_text(QUESTIONS)
        command = ["rollout", "serve", "officeqa", "--mode", "no-tools", "--port", "0"]
        with subprocess.Popen([*command, "--data", data], stdout=subprocess.PIPE) as server:
            try:
                assert server.stdout
                url = server.stdout.readline().decode().strip()
                for index, task_id in enumerate(["q1", "q2"]):
                    print(task_id, play_openenv(url, task_id), play_openreward(url, index))
            finally:
                server.terminate()
