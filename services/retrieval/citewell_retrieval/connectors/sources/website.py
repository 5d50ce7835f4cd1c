"""A website: the pages that a sitemap lists, or those that links lead to from one page."""

import json
from collections import deque
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from functools import partial

import httpx2
from anyio import to_thread
from protego import Protego

from citewell.errors import InvalidArgument
from citewell.v1.connectors_pb2 import WebsiteSource
from citewell_retrieval.connectors.protocol import Context, Copy, Item, SourceError
from citewell_retrieval.connectors.sources.web_pages import (
    MAX_SITEMAP_BYTES,
    directives,
    read_page,
    read_sitemap,
)
from citewell_retrieval.connectors.web import AGENT, Web, body_of, origin_of, whole
from citewell_retrieval.documents.fetching import ending_for, last_modified
from citewell_retrieval.parsing.times import time_in_header

_DEFAULT_PAGES = 10_000
_MAX_PAGE_BYTES = 20 * 2**20
_MAX_SITEMAPS = 1000
_LONGEST_SPACING_SECONDS = 60
_WHOLE_SITE = ""
_GONE = (404, 410)
_FOR_NOW = (302, 303, 307)
_NOT_PUBLIC = (401, *_GONE, *_FOR_NOW)  # a temporary redirect usually leads to a login
_NOT_FOR_READING = (".css", ".js", ".mjs", ".ico", ".svg", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif")
_VALIDATORS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


async def items(source: WebsiteSource, context: Context) -> AsyncGenerator[Item, None]:
    try:
        async with aclosing(_pages(source, context)) as pages:
            async for page in pages:
                yield page
    except SourceError as error:
        error.closes |= error.status in _NOT_PUBLIC
        raise


async def _pages(source: WebsiteSource, context: Context) -> AsyncGenerator[Item, None]:
    web = Web(context.http, source.url)
    await _rules_for(web, httpx2.URL(source.url))
    async with web.open(source.url) as first:  # a site often sends its visitors on, to `www` or to a language
        start = first.url
        detours = [each.status_code for each in first.history if each.status_code in _FOR_NOW]
    crawl = _Crawl(context, web, start, await _rules_for(web, start), source.max_pages or _DEFAULT_PAGES)
    as_start, copy = f"{_path(start)}#start", context.copy_of(_path(start))
    is_usual = context.has_read(as_start) or (copy and copy.is_fresh) or not context.has_copies()
    if crawl.has_sitemap:
        await crawl.read_sitemaps()
    elif detours and not is_usual:
        cause = f"{source.url} now redirects to {start}; unless that is a login, make it the url"
        raise SourceError(cause, detours[0])
    else:
        context.passed_through(as_start)
        crawl.meet(start)
    if not crawl.queue:
        raise SourceError(f"{start} leads to no page that robots.txt and the connector's patterns allow")
    while crawl.queue:
        url = crawl.queue.popleft()
        try:
            if item := await crawl.visit(url):
                yield item
            else:
                context.absent(_path(url))
        except SourceError as error:
            if url == start:
                raise
            crawl.report_failure(url, error)


async def _rules_for(web: Web, url: httpx2.URL) -> Protego:
    """By RFC 9309, a missing robots.txt allows everything, and one that is away allows nothing."""
    try:
        async with web.open(url.join("/robots.txt")) as response:
            rules = Protego.parse((await body_of(response, _MAX_PAGE_BYTES)).decode("utf-8-sig", "replace"))
    except SourceError as error:
        if not 400 <= (error.status or 0) < 500:
            raise
        rules = Protego.parse("")
    if not rules.can_fetch(str(url), AGENT):
        raise SourceError(f"the site's robots.txt doesn't allow {url}")
    web.spacing = min(rules.crawl_delay(AGENT) or 0, _LONGEST_SPACING_SECONDS)
    return rules


@dataclass
class _Crawl:
    context: Context
    web: Web
    start: httpx2.URL
    rules: Protego
    max_pages: int
    queue: deque[httpx2.URL] = field(default_factory=deque)
    _met: set[str] = field(default_factory=set)
    _given: set[str] = field(default_factory=set)
    _is_full: bool = False

    @property
    def has_sitemap(self) -> bool:
        return self.start.path.lower().endswith((".xml", ".xml.gz"))

    def report_failure(self, url: httpx2.URL, error: SourceError) -> None:
        """A link to a login is no loss. A page that was read, or that is only away, may lead to others."""
        path = _path(url)
        if error.status in _GONE:
            self.context.absent(path)
        elif not error.status or self.context.has_read(path):
            error.closes |= error.status in _NOT_PUBLIC
            self.context.missed(path, error, part=path if self.has_sitemap else _WHOLE_SITE)

    def meet(self, url: httpx2.URL) -> None:
        url = url.copy_with(fragment=None)
        if str(url) in self._met or self._is_full or not self._is_wanted(url):
            return None
        if len(self._met) == self.max_pages:
            self._is_full = True
            error = SourceError(f"the site has more than {self.max_pages:,} pages; raise max_pages")
            return self.context.missed(_path(url), error, part=_WHOLE_SITE)
        self._met.add(str(url))
        self.queue.append(url)

    async def read_sitemaps(self) -> None:
        sitemaps = [self.start]
        for sitemap in sitemaps:
            async with self.web.open(sitemap) as response:
                body = await body_of(response, MAX_SITEMAP_BYTES)
            is_index, locations = await to_thread.run_sync(read_sitemap, sitemap, body)
            for url in _joined(sitemap, locations):
                if not is_index:
                    self.meet(url)
                elif url not in sitemaps:
                    sitemaps.append(url)
            if len(sitemaps) > _MAX_SITEMAPS:
                raise SourceError(f"the site has more than the limit of {_MAX_SITEMAPS:,} sitemaps")

    async def visit(self, url: httpx2.URL) -> Item | None:
        path = _path(url)
        copy = self.context.copy_of(path)
        if copy and copy.is_fresh and copy.url == str(url):
            item: Item | None = _kept(url, copy)
        else:
            item = await self._fetch(url, copy)
        if item and item.ending == "html":
            body = b"".join([piece async for piece in item.content()])
            if self.context.has_read(path) and not body.strip():
                raise SourceError(f"{url} gave an empty page", 204)
            directives, base, links = await to_thread.run_sync(read_page, body)
            if not (self.has_sitemap or directives & {"nofollow", "none"}):
                for link in _joined(next(_joined(url, [base]), url), links):
                    self.meet(link)
            is_hidden = directives & {"noindex", "none"}
            if is_hidden or not self.context.wants(path):
                self.context.passed_through(path)
            if is_hidden:
                return None
        if not item or path in self._given:  # as `/guide` and `/guide/`
            return None
        self._given.add(path)
        return item

    async def _fetch(self, url: httpx2.URL, copy: Copy | None) -> Item | None:
        headers = _validators_of(copy) if copy else {}
        async with self.web.open(url, headers=headers, follow_redirects=False) as response:
            if copy and response.status_code == 304:
                return _kept(url, copy)
            if response.next_request:
                target = response.next_request.url
                is_detour = response.status_code in _FOR_NOW and _path(target) != _path(url)
                if is_detour and self.context.has_read(_path(url)):
                    cause = f"{url} redirects for now to {_path(target)}; exclude it if it is gone"
                    raise SourceError(cause, response.status_code)
                self.meet(target)
                return None
            if directives(response.headers.get("X-Robots-Tag", "")) & {"noindex", "none"}:
                return None
            try:
                ending = ending_for(response)
            except InvalidArgument:
                return None
            known = {
                ask: response.headers[name] for name, ask in _VALIDATORS.items() if name in response.headers
            }
            content = (
                partial(whole, await body_of(response, _MAX_PAGE_BYTES))
                if ending == "html"
                else partial(self.web.pieces, str(url))
            )
        version = json.dumps(known) if known else ""
        return Item(
            _path(url), version, content, str(url), ending=ending, modified_time=last_modified(response)
        )

    def _is_wanted(self, url: httpx2.URL) -> bool:
        """A page that `include` leaves out may still lead to others."""
        folder = "/" if self.has_sitemap else _folder_of(self.start)
        fits = self.context.wants(_path(url)) if self.has_sitemap else not self.context.excludes(_path(url))
        return (
            origin_of(url) == origin_of(self.start)
            and f"{url.path}/".startswith(folder)
            and not url.path.lower().endswith(_NOT_FOR_READING)
            and (url == self.start or fits)
            and self.rules.can_fetch(str(url), AGENT)
        )


def _folder_of(url: httpx2.URL) -> str:
    """`/docs` is a folder, and `/docs/index.html` is in one."""
    parent, _, name = url.path.rpartition("/")
    return (
        f"{parent}/"
        if not name or name.lower().endswith((".html", ".htm", ".php", ".aspx"))
        else f"{url.path}/"
    )


def _path(url: httpx2.URL) -> str:
    return (url.path.strip("/") or "index.html") + (f"?{url.query.decode()}" if url.query else "")


def _kept(url: httpx2.URL, copy: Copy) -> Item:
    time = time_in_header(_validators_of(copy).get("If-Modified-Since", ""))
    return Item(_path(url), copy.version, copy.content, str(url), ending=copy.ending, modified_time=time)


def _validators_of(copy: Copy) -> dict[str, str]:
    """Return the headers that ask for a page only if it has changed."""
    return dict(json.loads(copy.version)) if copy.version.startswith("{") else {}


def _joined(base: httpx2.URL, links: list[str]) -> Iterator[httpx2.URL]:
    for link in links:
        with suppress(httpx2.InvalidURL, ValueError):
            yield base.join(link.strip())
