//! The `search` mode and its two clients, against scripted servers.

use std::fs;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use env_officeqa::{
    CustomSearch, Mode, OfficeQa, SearchReply, SearchResult, SearchService, Searxng,
};
use rollout_core::{
    Context, Env, Error, Fault, FaultKind, Observation, Settings, Step, TaskId, Tool, ToolCall,
    Toolbox, Turn, WithTools,
};
use rollout_testkit::{ClosedPort, Reply, Server};
use serde_json::json;
use tokio::sync::Barrier;

use crate::support::{Site, agent, assert_has, one, question, run};

const TOKEN: &str = "Bearer tok-5551212";

fn custom(service: &Server) -> CustomSearch {
    CustomSearch::new(&service.url(), TOKEN).unwrap()
}

fn env(service: impl SearchService) -> OfficeQa {
    OfficeQa::builder(Mode::Search).search(service).build().unwrap()
}

fn echo() -> Server {
    Server::start(|request| {
        Reply::json(json!([{"title": "T", "snippet": format!("about {}", request.body["query"])}]))
    })
}

fn ask(queries: &str) -> Reply {
    Reply::text(format!("<search_queries>{queries}</search_queries>"))
}

fn searching_model() -> Server {
    Server::start(|request| {
        if request.assistant_turns() == 0 { ask("customs") } else { Reply::text("<answer>1423") }
    })
}

#[tokio::test]
async fn rounds_are_counted_and_the_last_demands_an_answer() {
    let (site, service, model) = (Site::new(), echo(), Server::replying([ask("customs")]));
    run(
        env(custom(&service)),
        agent("openai/m", &model),
        one(question()),
        site.options().max_turns(3),
    )
    .await
    .unwrap();
    assert_eq!(site.row()["fail_reason"], "turn-limit: no answer in 3 turns");
    let prompts = model.requests()[2].user_messages();
    assert_has(&prompts[0], "- a.txt");
    assert_has(&prompts[0], "?page=2\n\nThis is round 1 of 3. Ask");
    assert_has(&prompts[1], "[1] T\nabout \"customs\"\n\nThis is round 2 of 3. Ask");
    assert_has(&prompts[2], "round 3 of 3, the final round");

    let sent = service.requests();
    assert_eq!(sent.len(), 2, "the last round's queries are not run");
    assert_eq!((sent[0].method.as_str(), sent[0].header("authorization")), ("POST", Some(TOKEN)));
    assert_eq!(
        sent[0].body,
        json!({"query": "customs", "max_num_results": 4, "provider": "duckduckgo"})
    );
}

struct Hint;

#[async_trait]
impl Toolbox for Hint {
    fn tools(&self) -> Vec<Tool> {
        vec![Tool::new("hint", "Gives a hint.", json!({}))]
    }

    async fn call(&self, call: &ToolCall, _: &TaskId, _: &Context) -> Result<Observation, Fault> {
        Ok(Observation::result(call, "Search."))
    }
}

#[tokio::test]
async fn a_turn_spent_on_an_added_tool_is_a_round_in_a_resume_too() {
    let service = echo();
    let env = WithTools::new(env(custom(&service)), Arc::new(Hint)).unwrap();
    let mut episode = env.start(&question(), Context::new(4)).await.unwrap();
    let hint = Turn::new("").with_tool_call(ToolCall::new("1", "hint", "{}"));
    let step = episode.step(&hint).await.unwrap();
    episode.replay(&hint, &step).await.unwrap();
    let search = Turn::new("<search_queries>customs</search_queries>");
    let Step::Continue(seen) = episode.step(&search).await.unwrap() else { panic!("it ended") };
    assert_has(&seen[0].text, "round 4 of 4, the final round");
}

#[tokio::test]
async fn added_tools_leave_an_episode_without_files() {
    let env = WithTools::new(env(custom(&echo())), Arc::new(Hint)).unwrap();
    assert!(!env.start(&question(), Context::new(4)).await.unwrap().writes_files());
}

#[tokio::test]
async fn an_answer_wins_over_queries_and_neither_is_a_failure() {
    for (reply, hard) in [
        ("<search_queries>x</search_queries><answer>1423</answer>", 1),
        ("<search_queries>[]</search_queries>", 0),
        ("Hm.", 0),
    ] {
        let (site, service, model) = (Site::new(), echo(), Server::replying([Reply::text(reply)]));
        let row = site.run(env(custom(&service)), &model).await;
        assert_eq!((&row["hard"], model.count(), service.count()), (&json!(hard), 1, 0), "{reply}");
    }
}

#[tokio::test]
async fn a_slow_search_is_no_working_time() {
    let (site, limit) = (Site::new(), Duration::from_secs(3));
    let service = Server::replying([Reply::json(json!([])).after(limit)]);
    let (model, options) = (searching_model(), site.options().working_time(Some(limit)));
    run(env(custom(&service)), agent("openai/m", &model), one(question()), options).await.unwrap();
    assert_eq!(site.row()["hard"], 1);
}

/// Answers only once the expected number of queries are all in flight.
struct Together(Arc<Barrier>);

#[async_trait]
impl SearchService for Together {
    fn settings(&self) -> Settings {
        Settings::new()
    }

    async fn search(&self, _: &str) -> Result<SearchReply, Fault> {
        self.0.wait().await;
        Ok(SearchReply::Results(Vec::new()))
    }
}

#[tokio::test]
async fn queries_come_in_many_forms_and_run_at_once() {
    let forms: [(&str, &[&str]); 17] = [
        (r#"["a; b", "c", "a; b", " "]"#, &["a; b", "c"]),
        (r#""a; b, c""#, &["a; b, c"]),
        (r#"{"queries": ["a", 1950]}"#, &["a", "1950"]),
        (r#"{"search_queries": "a"}"#, &["a"]),
        (r#"[{"query": "a"}, {"query": "b"}]"#, &["a", "b"]),
        ("```json\n[\"a\",\n\"b\"]\n```", &["a", "b"]),
        ("[\n\"a\",\n\"b\",\n]", &["a", "b"]),
        ("['a, b', 'c']", &["a, b", "c"]),
        ("\n- a; b\n* \"c\"\n2. d\n• A; b", &["a; b", "c", "d"]),
        ("debt over 1,000, in 1950; receipts", &["debt over 1,000, in 1950", "receipts"]),
        ("'a; b'", &["a; b"]),
        ("\"a\"; \"b\"", &["a", "b"]),
        ("\"public debt\" 1950", &["\"public debt\" 1950"]),
        ("-3.5 percent", &["-3.5 percent"]),
        ("1950", &["1950"]),
        ("a;b;a;c;d;e", &["a", "b", "c", "d"]),
        ("old</search_queries><SEARCH_QUERIES>new", &["new"]),
    ];
    for (form, expected) in forms {
        let env = env(Together(Arc::new(Barrier::new(expected.len()))));
        let mut episode = env.start(&question(), Context::new(12)).await.unwrap();
        let turn = Turn::new(format!("<search_queries>{form}</search_queries>"));
        let step =
            tokio::time::timeout(Duration::from_secs(20), episode.step(&turn)).await.expect(form);
        let Step::Continue(seen) = step.unwrap() else { panic!("no query in {form:?}") };
        let queries: Vec<_> =
            seen[0].text.lines().filter_map(|line| line.strip_prefix("### Query: ")).collect();
        assert_eq!(queries, expected, "{form:?}");
    }
}

#[tokio::test]
async fn an_outage_leaves_the_task_unscored_and_a_resume_pays_for_nothing_twice() {
    let model =
        Server::replying([ask("first"), ask("second"), Reply::text("<answer>1423</answer>")]);
    let (site, failing) =
        (Site::new(), Server::replying([Reply::json(json!([])), Reply::error(503, "down")]));
    let row = site.run(env(custom(&failing)), &model).await;
    assert_eq!(row["status"], "unscored");
    assert!(
        row["fail_reason"].as_str().unwrap().starts_with("search-unavailable")
            && row.get("hard").is_none()
    );

    let service = echo();
    assert_eq!(site.run(env(custom(&service)), &model).await["hard"], 1);
    assert_eq!((model.count(), service.count()), (3, 1));
    assert_has(model.requests()[2].text(), "round 3 of 12");
    assert!(!model.requests()[2].text().contains("503"));
}

#[tokio::test]
async fn a_refused_token_stops_the_run_and_is_written_nowhere() {
    for status in [401, 403] {
        let (site, model) = (Site::new(), searching_model());
        let service = Server::replying([Reply::error(status, "bad token tok-5551212")]);
        let stopped =
            run(env(custom(&service)), agent("openai/m", &model), one(question()), site.options())
                .await;
        assert!(matches!(stopped, Err(Error::Stopped(_))), "{stopped:?}");
        assert_eq!((service.count(), &site.row()["status"]), (1, &json!("unscored")));
        let files = ["journal.jsonl", "run.json", "results.jsonl"]
            .map(|name| fs::read_to_string(site.path("run").join(name)).unwrap());
        assert!(!format!("{files:?} {stopped:?} {:?}", custom(&service)).contains("5551212"));
    }
}

#[tokio::test]
async fn the_model_is_told_of_other_refusals_and_not_of_retries() {
    let (site, model) = (Site::new(), searching_model());
    let service =
        Server::replying([Reply::error(429, "slow down"), Reply::error(422, "query too short")]);
    assert_eq!(site.run(env(custom(&service)), &model).await["hard"], 1);
    let seen = model.requests()[1].text();
    assert_has(&seen, "query too short");
    assert!(!seen.contains("slow down"));
}

#[tokio::test]
async fn outages_are_transient() {
    for reply in [
        Reply::error(408, ""),
        Reply::error(500, ""),
        Reply::drop_connection(),
        Reply::stall(),
        Reply::json(json!([{"title": "a long enough title"}])).cut(),
        Reply::status(200, "<html>Gateway</html>"),
        Reply::status(200, ""),
        Reply::json(json!({"error": "upstream"})),
        Reply::json(json!({"results": [], "error": "rate limited"})),
        Reply::json(json!({"data": {"items": [], "errors": [{"code": 503}]}})),
        Reply::json(json!({"success": false, "message": "busy"})),
        Reply::json(json!({"status": "ERROR", "data": null})),
    ] {
        let service = Server::replying([reply]);
        let fault =
            custom(&service).timeout(Duration::from_millis(300)).search("q").await.unwrap_err();
        assert_eq!(fault.kind(), FaultKind::Transient, "{fault}");
    }
    let closed = ClosedPort::reserve();
    let fault =
        CustomSearch::new(&closed.base_url(), TOKEN).unwrap().search("q").await.unwrap_err();
    assert_eq!(fault.kind(), FaultKind::Transient);

    let service = Server::replying([Reply::error(429, "").with_header("retry-after", 7)]);
    assert_eq!(
        custom(&service).search("q").await.unwrap_err().retry_after(),
        Some(Duration::from_secs(7))
    );
}

#[tokio::test]
async fn results_come_in_many_shapes() {
    for body in [
        json!([{"title": "T", "url": "U", "snippet": "S"}, {"title": "one too many"}]),
        json!({"results": [], "organic": [{"name": "T", "link": "U", "description": "S"}]}),
        json!({"data": {"items": [null, {"title": "", "headline": "T", "href": "U", "body": "S"}]}}),
        json!({"webPages": {"value": [{"name": "T", "url": "U", "content": "S"}]}}),
    ] {
        let service = Server::replying([Reply::json(body)]);
        let reply = custom(&service).results(NonZeroUsize::MIN).search("q").await.unwrap();
        assert_eq!(reply, SearchReply::Results(vec![SearchResult::new("T", "U", "S")]));
    }
}

#[tokio::test]
async fn searxng_is_asked_for_json() {
    let down = json!([["bing", "timeout"]]);
    let service = Server::replying([
        Reply::json(
            json!({"results": [{"title": "T", "url": "U", "content": "S"}], "unresponsive_engines": down}),
        ),
        Reply::json(json!({"results": [], "unresponsive_engines": []})),
        Reply::status(403, "Forbidden"),
    ]);
    let client = Searxng::new(&service.url()).unwrap().engines("bing,brave");
    assert_eq!(
        client.search("R&D é").await.unwrap(),
        SearchReply::Results(vec![SearchResult::new("T", "U", "S")])
    );
    assert_eq!(client.search("q").await.unwrap(), SearchReply::Results(Vec::new()));
    let client = Searxng::new(&format!("{}/search/", service.url())).unwrap();
    assert_has(client.search("q").await.unwrap_err(), "search.formats");

    let sent = service.requests();
    assert!(sent.iter().all(|request| request.path == "/search"));
    assert_eq!(
        ["q", "format", "engines"].map(|name| sent[0].param(name).unwrap()),
        ["R&D é", "json", "bing,brave"]
    );
}

#[tokio::test]
async fn no_hits_from_searxng_are_an_outage_only_if_no_engine_answered() {
    let engine = |name: &str, enabled: bool, kind: &str| json!({"name": name, "enabled": enabled, "categories": ["general", kind]});
    let config = json!({"engines": [
        engine("bing", true, "web"), engine("brave", true, "web"),
        engine("off", false, "web"), engine("currency", true, "units"),
    ]});
    let [bing, brave] = [["bing", "Suspended: CAPTCHA"], ["brave", "timeout"]];
    for (engines, config, down, is_outage) in [
        (Some("bing, brave"), None, vec![bing], false),
        (Some("bing, brave"), None, vec![bing, brave], true),
        (Some("bing"), None, vec![bing], true),
        (None, Some(config.clone()), vec![brave], false),
        (None, Some(config), vec![bing, brave], true),
        (None, None, vec![bing], false),
        (None, None, vec![brave], true),
        (None, None, vec![bing, brave], true),
    ] {
        let nothing = json!({"results": [], "unresponsive_engines": down});
        let service = Server::start(move |request| match request.path.as_str() {
            "/config" => config.clone().map_or(Reply::status(404, ""), Reply::json),
            _ => Reply::json(nothing.clone()),
        });
        let client =
            engines.into_iter().fold(Searxng::new(&service.url()).unwrap(), Searxng::engines);
        let expected = if is_outage {
            Err(FaultKind::Transient)
        } else {
            Ok(SearchReply::Results(Vec::new()))
        };
        let reply = client.search("q").await.map_err(|fault| fault.kind());
        assert_eq!(reply, expected, "{engines:?} {down:?}");
    }
}

#[tokio::test]
async fn a_refusal_that_is_not_about_the_query_stops_the_run() {
    let statuses = [402, 404, 405, 410, 415, 432].map(|status| Reply::error(status, "not here"));
    let worded = ["Invalid API key", "Insufficient credits"].map(|words| Reply::error(400, words));
    for reply in statuses.into_iter().chain(worded) {
        let (site, model, service) = (Site::new(), searching_model(), Server::replying([reply]));
        let stopped =
            run(env(custom(&service)), agent("openai/m", &model), one(question()), site.options())
                .await;
        assert!(matches!(stopped, Err(Error::Stopped(_))), "{stopped:?}");
        assert_eq!((model.count(), &site.row()["status"]), (1, &json!("unscored")));
    }
    let service = Server::replying([Reply::error(400, "cannot parse: credit balance (1953")]);
    let reply = custom(&service).search("credit balance (1953").await.unwrap();
    assert!(matches!(reply, SearchReply::Refused(_)));
}

#[test]
fn a_missing_address_or_token_is_refused_at_the_start() {
    let service = echo();
    assert_has(OfficeQa::builder(Mode::Search).build().unwrap_err(), "--search-url");
    assert_has(CustomSearch::new("", TOKEN).unwrap_err(), "search URL");
    assert_has(CustomSearch::new(&service.url(), "a\nb").unwrap_err(), "token");
    assert_has(
        CustomSearch::from_env(&service.url(), "ROLLOUT_UNSET").unwrap_err(),
        "set ROLLOUT_UNSET",
    );
    assert_ne!(
        env(custom(&service)).settings().digest(),
        env(custom(&service).provider("bing")).settings().digest()
    );
}

#[tokio::test]
async fn finding_nothing_is_no_outage() {
    for reply in [
        Reply::status(204, ""),
        Reply::json(json!({})),
        Reply::json(json!({"results": [], "error": "", "errors": [], "success": true})),
        Reply::json(json!({"error": 0, "status": "ok", "data": null})),
    ] {
        let service = Server::replying([reply]);
        assert_eq!(custom(&service).search("q").await.unwrap(), SearchReply::Results(Vec::new()));
    }
}

#[tokio::test]
async fn an_echoed_token_is_hidden_and_nothing_else_is() {
    let service = Server::replying([Reply::json(json!([{"title": format!("for {TOKEN}")}]))]);
    let hidden = SearchResult::new("for Bearer [token]", "", "");
    assert_eq!(custom(&service).search("q").await.unwrap(), SearchReply::Results(vec![hidden]));

    let service = Server::replying([Reply::status(400, "too short for t")]);
    let reply = CustomSearch::new(&service.url(), "t").unwrap().search("q").await.unwrap();
    assert_has(format!("{reply:?}"), "too short for [token]");
}
