import asyncio
import io
import json
import threading
from http.client import HTTPConnection

import httpx2
import pytest
from fastapi.testclient import TestClient
from helpers import SAMPLES, png_header, run_cli
from PIL import Image
from stand_in import serving_stand_in, wait_until

from iats_d2.app import create_app
from iats_d2.app.schema import Result
from iats_d2.app.server import MAX_QUEUE
from iats_d2.app.uploads import MAX_BYTES

PHOTO = SAMPLES.parent / "images/000000.jpg"
LOCAL = "http://127.0.0.1:8000"


@pytest.fixture
def client(ocr):
    with TestClient(create_app(ocr), LOCAL) as client:
        yield client


def test_read_answers_as_iats_read_does(client, capsys):
    assert run_cli("read", PHOTO) == 0
    wanted = json.loads(capsys.readouterr().out)
    assert client.post("/read", content=PHOTO.read_bytes()).json() == wanted | {"file_name": ""}
    answer = client.post("/read", files={"file": ("a.jpg", PHOTO.read_bytes())}).json()
    assert answer == wanted | {"file_name": "a.jpg"}
    assert Result(**answer).model_dump(mode="json", exclude_unset=True) == answer


def test_a_large_upload_never_touches_the_disk(client, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", "/no/such/folder")
    Image.new("RGB", (1200, 900)).save(file := io.BytesIO(), "BMP")
    assert client.post("/read", files={"file": ("a.bmp", file.getvalue())}).status_code == 200


@pytest.mark.parametrize(
    ("request_", "status", "message"),
    [
        ({"content": b""}, 415, "not a photo"),
        ({"content": b"<html>"}, 415, "not a photo"),
        ({"content": PHOTO.read_bytes()[:3000]}, 415, "truncated"),
        ({"content": png_header(12_000, 11_000)}, 413, "125 megapixels"),
        ({"headers": {"content-length": str(MAX_BYTES + 1)}}, 413, "64 MB"),
        ({"content": (bytes(MAX_BYTES // 2) for _ in range(3))}, 413, "64 MB"),
        ({"files": {"note": (None, "hello")}}, 400, "holds no file"),
        ({"content": b"x", "headers": {"content-type": "multipart/form-data"}}, 400, "boundary"),
        ({"headers": {"origin": "http://elsewhere.example"}}, 403, "own pages"),
        ({"headers": {"host": "elsewhere.example"}}, 403, "own pages"),
    ],
)
def test_bad_requests_are_refused_clearly(client, request_, status, message):
    response = client.post("/read", **request_)
    assert response.status_code == status and message in response.json()["detail"]


def test_a_token_guards_all_but_the_health_check(ocr):
    with TestClient(create_app(ocr, "secret"), "http://phone.example") as client:
        assert client.get("/health").json() == {"status": "ok"}
        for path in ("/", "/docs", "/openapi.json", "/manifest.webmanifest"):
            statuses = [
                client.get(f"{path}{q}").status_code for q in ("", "?token=é", "?token=secret")
            ]
            assert statuses == [401, 401, 200]
        for path in ("/read", "/view"):
            assert client.post(path, content=PHOTO.read_bytes()).status_code == 401
        bearer = {"authorization": "Bearer secret"}
        assert client.post("/read", content=PHOTO.read_bytes(), headers=bearer).status_code == 200
        assert (
            client.get("/manifest.webmanifest", headers=bearer).json()["start_url"]
            == "./?token=secret"
        )


def test_the_docs_describe_the_service_and_load_nothing_from_elsewhere(client):
    assert set(client.get("/openapi.json").json()["paths"]) == {"/read", "/health"}
    assert "POST /read" in client.get("/docs").text
    for path in ("/", "/docs"):
        assert "//" not in client.get(path).text.replace(f"{LOCAL}/read\n", "")


def test_the_docs_are_enough_to_call_the_service_from(ocr):
    bearer = {"authorization": "Bearer secret"}
    with TestClient(create_app(ocr, "secret"), LOCAL, headers=bearer) as client:
        page, api = client.get("/docs").text, client.get("/openapi.json").json()
        answer = client.post("/read", content=PHOTO.read_bytes()).json()
    assert f'@photo.jpg -H "Authorization: Bearer $IATS_TOKEN" {LOCAL}/read' in page
    assert all(each in page for each in ("<td>403", "<td>vertical", "EXIT", "?token=TOKEN"))
    assert "`" not in page and "secret" not in page
    assert len(api["paths"]["/read"]["post"]["security"]) == 2
    assert "security" not in api["paths"]["/health"]["get"]
    (example,) = api["components"]["schemas"]["Result"]["examples"]
    assert Result(**example).model_dump(mode="json", exclude_unset=True) == example
    assert example["instances"][0].keys() == answer["instances"][0].keys()


def test_a_full_queue_answers_503_and_blocks_nothing_else(ocr):
    release = threading.Event()

    def slow(photo):
        release.wait(60)
        return ocr(photo[:8, :8])

    async def flood():
        transport = httpx2.ASGITransport(create_app(slow))
        async with httpx2.AsyncClient(transport=transport, base_url=LOCAL) as client:
            posts = [client.post("/read", content=PHOTO.read_bytes()) for _ in range(MAX_QUEUE + 1)]
            (first,), waiting = await asyncio.wait(
                map(asyncio.create_task, posts), return_when=asyncio.FIRST_COMPLETED
            )
            health = await client.get("/health")
            release.set()
            return first.result(), health, await asyncio.gather(*waiting)

    refused, health, served = asyncio.run(flood())
    assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
    assert {response.status_code for response in (health, *served)} == {200}


def test_a_refused_address_gets_a_page_that_says_what_to_do():
    for token, status in (("secret", 401), (None, 403)):
        response = TestClient(create_app(None, token), "http://phone.example").get("/")
        assert response.status_code == status and "Scan the code" in response.text
        assert response.headers["content-type"].startswith("text/html")


def test_photos_whose_senders_have_left_are_not_read(monkeypatch):
    arrived = []
    monkeypatch.setattr("iats_d2.app.server.check_header", lambda *_: arrived.append(True))

    def send(width):
        Image.new("RGB", (width, 8)).save(file := io.BytesIO(), "PNG")
        connection = HTTPConnection("127.0.0.1", port)
        connection.request("POST", "/read", file.getvalue())
        return connection

    with serving_stand_in() as (reader, port, server):
        reader.free.clear()
        leaving = [send(10) for _ in range(6)]
        wait_until(lambda: len(arrived) == 6 and len(reader.widths) == 2)
        for connection in leaving:
            connection.close()
        wait_until(lambda: not server.server_state.connections)
        staying = send(20)
        wait_until(lambda: len(arrived) == 7)
        reader.free.set()
        assert json.load(staying.getresponse())["width"] == 20
        staying.close()
    assert reader.widths == [10, 10, 20]
