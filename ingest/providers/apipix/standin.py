"""A stand-in for a bank's API Pix, written from the standard."""

from base64 import b64encode
from math import ceil
from urllib.parse import parse_qs

from ingest.providers import Body, Book, Call, Reply, Row

ROOT = "/v2"
CREDENTIALS = {"client_id": "Client_Id_stand_in", "client_secret": "Client_Secret_of_the_stand_in"}


def record(book: Book, body: Body) -> None:
    book.update({pix["endToEndId"]: pix for pix in body.get("pix", []) if "status" not in pix})


def serve(call: Call, rows: list[Row]) -> Reply:
    if call.path == "/oauth/token":
        if call.headers.get("authorization") != "Basic " + b64encode(":".join(CREDENTIALS.values()).encode()).decode():
            return 401, {"error": "invalid_client"}
        if parse_qs(call.body) != {"grant_type": ["client_credentials"], "scope": ["pix.read"]}:
            return 400, {"error": "invalid_scope"}
        return 200, {"access_token": call.token, "token_type": "Bearer", "expires_in": 3600}
    if call.headers.get("authorization") != f"Bearer {call.token}":
        return 401, {"title": "Acesso Negado"}
    if call.path != f"{ROOT}/pix":
        found = next((row for row in rows if call.path == f"{ROOT}/pix/{row['endToEndId']}"), None)
        return (200, found) if found else (404, {"title": "Não Encontrado"})
    if not {"inicio", "fim"} <= call.query.keys():
        return 400, {"title": "Consulta inválida"}
    listed = [row for row in rows if call.between(row["horario"], "inicio", "fim")]
    listed = [row for row in listed if call.query.get("txid") in (None, row.get("txid"))]
    place, size = int(call.query["paginacao.paginaAtual"]), min(int(call.query["paginacao.itensPorPagina"]), 1000)
    page, total = call.page(listed, place * size, size, "endToEndId")
    paging = {"paginaAtual": place, "quantidadeDePaginas": max(ceil(total / size), 1), "quantidadeTotalDeItens": total}
    return 200, {"parametros": {"paginacao": paging}, "pix": page}
