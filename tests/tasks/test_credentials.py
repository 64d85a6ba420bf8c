"""No credential reaches the task model or a value. All those here are invented."""

import json

import pytest

import twintrack
from twintrack import Repair, tasks
from twintrack.credentials import MASK, mask
from twintrack.testing import fake_model

# Keys are put together here, so that no scanner takes this file for a leak.
RANDOM = "4fT9qZ2mX7bK1vR8nC3w"
SECRETS = [
    ("postgres://app:{}@db.internal/app times out", "Hunter2pw"),
    ("redis://:{}@10.0.0.5:6379/0 refuses me", "p@ss:w0rd"),
    ("amqp://guest:{}@rabbit/ hangs", "supersecret"),
    ("Why does DB_PASSWORD={} not load?", "swordfish"),
    ('Is {{"password": "{}"}} valid JSON?', "correct horse"),
    ("db:\n  password: {}\nWhy is this YAML refused?", "tiger"),
    ("mysql -u root -p{} shop says access denied", "Tr0ub4dor"),
    ("curl -u ann:{} https://example.com gives 401", "letmein"),
    ("My password is {}, and the login fails", "swordfish"),
    ("The password for my router is {} but it fails", "Lemon77!"),
    ("Is {} a good password for a bank?", "Plum$2031x"),
    ("我的密码是{}但是登录不上", "Qwe123456"),
    ("数据库密码{}连不上怎么办", "abc@2031"),
    ("调用接口用{}报错401", f"sk-{RANDOM}"),
    ("智谱的{}为什么无效", f"{'0f3a' * 8}.{RANDOM[:16]}"),
    ("阿里云{}没有权限", f"LTAI{RANDOM}"),
    ("git push with {} is denied", f"ghp_{RANDOM}{RANDOM[:16]}"),
    ("Why is Authorization: Bearer {} refused?", RANDOM),
    ("GET /weather?q=Oslo&appid={} gives 401", "SECRET"),
    ("api_key: {} is not read from my config", RANDOM.lower()),
    ("Decode {} for me please", f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}"),
    ("ssh rejects -----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----", f"{RANDOM * 3}\nAb=="),
    ("My card {} was declined", "4111 1111 1111 1111"),
    ("银行卡{}扣款失败", "6212345678901265"),
]


@pytest.mark.parametrize(("form", "secret"), SECRETS)
def test_a_credential_is_in_no_prompt_and_no_fallback(form, secret):
    message = form.format(secret)
    with fake_model("", "") as model:
        title = twintrack.sync.generate_title(message, max_length=500).value.title
    others = [tasks.tags(message), tasks.related_questions(message), tasks.title("Hi", current=message)]
    others += [tasks.title_space("Why?", [{"label": "Ops", "examples": [message]}])]
    sent = [
        each["content"]
        for messages in (model.requests[0]["messages"], *(t.messages for t in others))
        for each in messages
    ]
    assert not any(secret.split("\n")[0] in text for text in (title, *sent))
    assert mask(message).count(MASK) == 1


@pytest.mark.parametrize(
    "text",
    [
        "Revert 9fceb02d0ae598e95dc970b74767f19372d61af8 on main",
        "Where is order 4111111111111111, and 112-4433221-5566778?",
        "订单号6212345678901265还没发货",
        "Which is my password manager's best feature?",
        "My password is wrong, and the old password is expired.",
        "密码忘了怎么办？密码是什么格式？",
        "Password: Best Practices",
        "max_tokens=4096 cuts my reply, and token_count=12 is off",
        "password = os.environ['DB_PASSWORD']; api_key=settings.api_key",
        "postgres://app:${DB_PASSWORD}@db/app and https://example.com:8443/@ann",
        "sorted(rows, key=len) with a task-based sk-learn pipeline",
        "Row 3f2504e0-4f89-41d3-9a0c-0305e82c3301 has the primary key: customer_id",
        "Basic authentication or a Bearer token?",
    ],
)
def test_other_text_stays(text):
    assert mask(text) == text


def test_a_credential_is_masked_where_it_is_repeated_and_before_a_long_message_is_clipped():
    chat = [
        {"role": "user", "content": f"{'x ' * 655}password=Hunter2pw99 {'y ' * 3000}"},
        {"role": "assistant", "content": "Is Hunter2pw99 the right one?"},
    ]
    assert "Hunter" not in str(tasks.title(chat).messages)


@pytest.mark.parametrize(
    ("call", "field"), [("generate_title", "title"), ("generate_tags", "tags"), ("related_questions", "questions")]
)
@pytest.mark.parametrize("quoted", ["Hunter2pw", f"sk-{RANDOM}"])
def test_a_value_that_quotes_one_is_masked(call, field, quoted):
    text = f"Why is {quoted} refused?"
    with fake_model(json.dumps({field: text if field == "title" else [text]})):
        result = getattr(twintrack.sync, call)("Why is password=Hunter2pw refused?")
    assert f"Why is {MASK} refused?" in str(result.value) and Repair("masked", f"$.{field}") in result.repairs


async def test_the_caller_s_own_prompts_are_left_alone():
    message = "Log in with password=Hunter2pw"
    with fake_model('{"said": "password=Hunter2pw"}', "Done.", "Final Answer: Done.") as model:
        assert (await twintrack.generate(dict[str, str], message)).value == {"said": "password=Hunter2pw"}
        await twintrack.run_agent_completion(message)
        await twintrack.run_agent(message, [])
    assert [each["messages"][-1]["content"] for each in model.requests] == [message] * 3
