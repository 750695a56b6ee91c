"""One set of spellings, for recordings, repros and verify alike."""

import json
import random

import pytest

from redproof.fixtures.provider.credentials import HttpMasker
from redproof.fixtures.repro.privacy import Redactor
from redproof.fixtures.secrets import Masker, mask_values, secret_values
from redproof.runners.verify.secrets import Secrets
from redproof.runners.verify.settings import Added, Settings

# Exactly what stands between « and » is masked. Keys are in parts, so no scanner takes them.
SPELLINGS = r'''
API_KEY=«Zq7aB3dE5f»
MISTRAL_API_KEY="«Zq7aB3dE5f»"
export MISTRAL_API_KEY='«Zq7aB3dE5f»'  # the real one
OPENAI_KEY=«plainletters»
API_KEY_OPENAI=«Zq7aB3dE5f»
GITHUB_TOKEN_2 = «Zq7aB3dE5f»
DB_PASSWORD=«Summer24&x=y;z»
DB_PASS=«my long phrase» # why
DB_PW=«a"b'c»
SECRET_KEY="«two¶lines»"
PASSWORD="«cut off
     12	SMTP_PASSWORD=«a b»
PGPASSWORD=«Zq7aB3dE5f» psql -h db
cd app && API_TOKEN=«Zq7aB3dE5f» make test
docker run -e MYSQL_ROOT_PASSWORD=«Zq7aB3dE5f» mysql
$env:API_KEY = "«Zq7aB3dE5f»"
ENV API_KEY «Zq7aB3dE5f»
aws configure set aws_secret_access_key «Zq7/B3+E5f»
api_key:    «Zq7aB3dE5f»
password:	«Zq7aB3dE5f»
  password: «correct horse & battery - staple»  # why¶  user: me
password: '«it''s mine»'
- client_secret: «Zq7aB3dE5f»
password: |¶  «first line»¶  «second line»¶user: me
password:¶  «on the next line»¶user: me
api_keys:¶- «Zq7aB3dE5f»¶- "«Zq7aB3dE5g»"¶name: x
- name: DB_PASSWORD¶  value: "«a b»"
db: {user: me, password: «Zq7aB3dE5f», port: 1}
token: «Zq7aB3dE5f»
openai_key: «Zq7aB3dE5fG7hJ9»
spring.datasource.password=«Zq7aB3dE5f»
password = '«my long phrase»'
password = «super_secret»
password = """«with "quotes" in it»"""
api_keys = ["«Zq7aB3dE5f»", '«Zq7aB3dE5g»']
{"apiKey": "«Zq7aB3dE5f»", "password": "«a \" b \\ \u00e9»", "user": "me"}
{¶  "x-api-key": "«Zq7aB3dE5f»",¶  "tokens": ["«Zq7aB3dE5fG7hJ9»", "word"]¶}
[{"name": "API_KEY", "value": "«Zq7aB3dE5f»"}, {"value": "other"}]
{"args": ["server", "--token", "«Zq7aB3dE5f»"], "auth": "«Bearer abc»", "cookie": "«a=b; c=d»"}
{"«sk-|proj-Zq7aB3dE5fG7hJ9Zq7»": 1}
It gave {"password": "«a b»"} back
It gave {\"password\": \"«a b»\"} back
{'api_key': '«Zq7aB3dE5f»'}
client = OpenAI(api_key="«Zq7aB3dE5f»", timeout=1)
api_key: str = b"«Zq7aB3dE5f»"
api_key = SecretStr("«Zq7aB3dE5f»")
os.environ["API_KEY"] = "«Zq7aB3dE5f»"
os.getenv("API_KEY", "«Zq7aB3dE5f»")
if password == "«Zq7aB3dE5f»":
requests.get(url, auth=("me", "«a b»"))
run(["tool", "--password", "«a b»"])
const apiKey = `«Zq7aB3dE5f»`;
'password' => '«a b»',
<password>«a &amp; b»</password>
<wsse:Password Type="text">¶  «Zq7aB3dE5f»¶</wsse:Password>
<apiKey><![CDATA[«a<b»]]></apiKey>
<db user="me" password="«a b»"/>
<add key="ApiKey" value="«Zq7aB3dE5f»"/>
<entry key="password">«a b»</entry>
<key>Password</key> <string>«a b»</string>
<td>password=&quot;«a b»&quot;</td>
Content-Disposition: form-data; name="password"¶¶«a b»
postgres://app:«p@ss/w#rd»@db/main
redis://:«Zq7aB3dE5f»@db
https://«Zq7aB3dE5fG7hJ9Zq7»@host/repo.git
https://example.test/a?x=1&api_key=«Zq7%2FB3»&y=2
https://example.test/a?key=«short»#top
password=«Zq7aB3dE5f»&user=me
Server=db;Pwd=«two words»;User Id=me
curl -u admin:«Zq7aB3dE5f» http://localhost
curl -sS http://localhost \¶  --user 'admin:«a b»'
curl -u «Zq7aB3dE5f»: http://localhost
curl -H "Authorization: Bearer «Zq7»" -H 'X-Api-Key: «Zq7aB3dE5f»' http://localhost
Authorization: Basic «bWU6cHc=»
Cookie: «theme=dark; sid=Zq7aB3dE5f»
tool --password «Zq7aB3dE5f» --api-key=«Zq7aB3dE5g» --token '«a b»' --verbose
mysql -u root -p«Zq7aB3dE5f» shop
sshpass -p '«a b»' ssh host
docker login -u me -p «Zq7aB3dE5f»
machine host login me password «Zq7aB3dE5f»
CREATE USER me WITH PASSWORD '«a b»';
CREATE USER me IDENTIFIED BY '«a b»';
My password is «hunter22». Log in.
Use password: «Zq7aB3dE5f» and list my orders.
Use password: «correct horse battery», then stop.
**API key:** «Zq7aB3dE5f»
password: “«a b»”
«sk-|ant-api03-Zq7aB3dE5fG7hJ9Zq7» «gh|p_Zq7aB3dE5fG7hJ9Zq7» «AK|IAZQ77ZQ77ZQ77ZQ77»
«ey|JhbGciOiJIUzI1NiJ9.eyJzdWIiOiI5OTEifQ.Rf5Tg6» and bearer «Zq7aB3dE5fG7hJ9Zq7»
-----BEGIN RSA PRIV|ATE KEY-----¶«MIIEowIBAAKCAQEA7bq3Zx9¶Zq7=»¶-----END RSA PRIV|ATE KEY-----
'''.strip().splitlines()
ORDINARY = r"""
What is 2**3? The token limit: max_tokens=100000, MAX_TOKENS=4096, PRIMARY_KEY="id"
{"token": "ethereum", "key": "PROJ-1234", "sort_key": "created_at", "pass": 12, "secret": true}
{"token": "e.getName2", "logprob": -1, "properties": {"pwd": {}}, "required": ["password", "a"]}
{"content": "password=", "role": "user", "api_key": "${API_KEY}", "token": "the one to use"}
a task-list-with-a-rather-long-name for the bearer of bad news, see http://h:80/a@b
def login(user: str, password: str, api_key: Optional[str] = None):
    self.password = password
    api_key: The key to use
def check(token: AccessToken, key_password: str | None = None,
    token = get_token(user)
    if not password: return False
    connect(password=db_password, api_key=OPENAI_API_KEY)
api_key = OPENAI_API_KEY
password = input("Password: ")
api_key = os.environ["API_KEY"]
API_KEY=$OTHER_KEY TOKEN=$(cat file) PASSWORD="${PASSWORD}" PWD=/srv/app
password: ${{ secrets.PASSWORD }}
API_KEY=<your-key>
secrets:¶  name: mine¶password_file: /run/db
Here is the secret: patience wins. My password is wrong.
docker login --password-stdin; tool --no-password run; curl -u me http://localhost; mysql -p shop
npm_config_user_agent_string and postgres://me:${PASSWORD}@db
""".strip().splitlines()


def parted(spelling):
    """The text, and the same with its secrets masked."""
    parts = spelling.replace("¶", "\n").replace("»", "«").split("«")
    parts = [part if "password: |" in part else part.replace("|", "") for part in parts]
    masked = ("*" * len(part.encode()) if n % 2 else part for n, part in enumerate(parts))
    return "".join(parts), "".join(masked)


def without_sizes(text):
    """An escape takes more bytes than its character."""
    return "*".join(filter(None, f" {text} ".split("*")))


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_user_of_the_table_masks_the_secret_and_nothing_else(spelling):
    text, masked = parted(spelling)
    assert HttpMasker().mask_text(text) == masked
    assert Redactor().clean({"notes": text})[0] == {"notes": masked}
    assert Secrets(Settings()).hide(text) == masked


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_it_is_found_inside_json_and_streams_which_stay_valid(spelling):
    text, masked = parted(f"First line\r\n{spelling}")
    once = json.dumps({"content": text, "n": 1})
    twice = json.dumps({"arguments": once})
    pieces = (text[at : at + 3] for at in range(0, len(text), 3))
    events = "".join(f"data: {json.dumps({'delta': piece})}\n\n" for piece in pieces)
    once, twice, events = map(Masker().mask_text, (once, twice, events))
    found = (
        json.loads(once)["content"],
        json.loads(json.loads(twice)["arguments"])["content"],
        "".join(json.loads(line[5:])["delta"] for line in events.split("\n\n")[:-1]),
    )
    assert [*map(without_sizes, found)] == [without_sizes(masked)] * 3


@pytest.mark.parametrize("line", ORDINARY)
def test_code_and_ordinary_text_are_left_alone(line):
    text = line.replace("¶", "\n")
    for form in (text, json.dumps({"content": text})):
        assert Masker().mask_text(form) == form


def test_a_log_may_quote_a_secret_with_escapes():
    assert "Zq7" not in Masker().mask_text("got " + repr("a\npassword:\t'Zq7 \"b'"))


def test_calls_that_a_stream_interleaves_are_joined_apart():
    pieces = [(0, '{"password": "Zq'), (1, '{"a": "b'), (0, '7Zq7"}'), (1, 'c"}')]
    events = [f"data: {json.dumps({'index': n, 'arguments': text})}\n" for n, text in pieces]
    masked = Masker().mask_text("".join(events)).splitlines(True)
    assert (masked[1::2], "q" in "".join(masked)) == (events[1::2], False)


def test_a_password_that_is_a_number_stays_a_number():
    assert Masker().mask_text('{"password": 48291}') == '{"password": 11111}'
    cleaned, removals = Redactor().clean({"password": 48291, "pwd": 1111, "pass": 2})
    assert (cleaned, len(removals)) == ({"password": 11111, "pwd": 1111, "pass": 2}, 1)


def test_a_known_value_is_masked_everywhere_but_in_the_terms_of_a_protocol():
    masker = Masker(['{"id": "a-file-of-json"}'])
    masker.add_from(b"password: assistant")
    said = {"role": "assistant", "assistant": "an assistant", "a": '{"id": "a-file-of-json"}'}
    masked = json.loads(masker.mask_text(json.dumps(said)))
    assert masked == said | {"assistant": "an *********", "a": "*" * 28}


def test_verify_knows_the_secrets_on_its_stages_command_lines():
    stage = Added(name="a", command=["tool", "--password", "on the line"])
    assert Secrets(Settings(stages=[stage])).hide("on the line") == "*" * 11


def test_a_basic_header_shows_its_password():
    masker = HttpMasker()
    masker.learn({"authorization": "Basic bWU6aHVudGVyMjI=", "x-auth": "Basic ?"})
    assert masker.mask_text("me, hunter22") == "me, ********"


def test_the_secrets_of_an_environment():
    secret = {"A_API_KEY": "plainletters", "token": "lettersonly", "PGPASSWORD": "12345678"}
    holding = {"DATABASE_URL": "pg://me:hunter2@db", "ADDOPTS": "--token on-the-line"}
    other = {"MAX_TOKENS": "100000000", "TOKEN_URL": "https://example.test", "A_KEY": "test"}
    other |= {"SSL_KEY": __file__, "GIT_CONFIG_KEY_0": "safe.directory", "PWD": "/gone/folder"}
    assert secret_values(secret | holding | other) == {*secret.values(), "hunter2", "on-the-line"}


def test_given_values_are_masked_in_text_and_bytes_however_they_are_escaped():
    text = 'é a b/<c"é a%20b%2F%3Cc%22%C3%A9 a b/&lt;c&quot;é a b/<c\\"\\u00e9 short'
    masked = mask_values(text, ['a b/<c"é', "short"])
    assert without_sizes(masked) == " é * * * * short "
    assert mask_values(text.encode(), ['Bearer a b/<c"é']) == masked.encode()


def test_whatever_a_string_holds_json_stays_valid_and_of_its_size():
    dice = random.Random(1)
    words = ["password", "token", *"=:\"'\\\n {}[],&", "é", "😀", "Zq7aB3dE", "\ud83d", "--"]
    for _ in range(300):
        text = json.dumps({"a": "".join(dice.choices(words, k=12)), "b": 1})
        masked = Masker().mask_text(text)
        assert (json.loads(masked)["b"], len(masked)) == (1, len(text))
