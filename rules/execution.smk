# How Snakemake runs jobs and reports on them. Nothing here changes a result.

import inspect
import logging
import sys

from snakemake.settings.enums import Quietness
from snakemake_interface_logger_plugins.common import LogEvent
from tqdm import tqdm

from simbigflow.pipeline.progress import typical_seconds
from simbigflow.pipeline.workers import run_in_worker

JOB_EVENTS = {
    LogEvent.JOB_INFO,
    LogEvent.GROUP_INFO,
    LogEvent.JOB_STARTED,
    LogEvent.JOB_FINISHED,
    LogEvent.PROGRESS,
}


def in_worker(as_script):
    """A rule's jobs go to processes that stay, unless they need surroundings of their own."""

    def run(*arguments):
        job = inspect.signature(as_script).bind(*arguments).arguments
        apart = ("conda_env", "container_img", "env_modules", "shadow_dir")
        if job["threads"] > 1 or any(map(job.get, apart)) or job["resources"].get("gpu"):
            return as_script(*arguments)
        settings, wildcards = as_script.__globals__["config"], dict(job["wildcards"].items())
        usage = run_in_worker(settings, job["rule"], wildcards, str(job["log"][0]))
        if record := job["bench_record"]:
            record.running_time, record.cpu_time, record.max_rss = usage
            record.cpu_usage, record.data_collected = 100 * usage.cpu_seconds, True

    return run


for each in workflow.rules:
    if str(each.script).endswith("scripts/job.py"):
        each.run_func = in_worker(each.run_func)


def lift_rate_limit():
    """It guards a cluster's queue, at the cost of a wake-up each second for each past job."""
    if workflow.local_exec:
        workflow.scheduler.job_rate_limiter = None


class ProgressLine(logging.Filter):
    """On the terminal, it stands in for the entries of single jobs. The log file keeps those."""

    def __init__(self, terminal):
        self.terminal = terminal
        self.costs = {
            workflow.dag.jobid(job): round(typical_seconds(job.rule.name, len(job.output)))
            for job in workflow.dag.needrun_jobs()
        }
        self.jobs = len(self.costs)
        self.bar = tqdm(
            total=sum(self.costs.values()),
            desc=f"0 of {self.jobs} jobs",
            bar_format="{percentage:3.0f}% |{bar}| {desc}, {elapsed} so far, about {remaining} left",
            smoothing=0,
            miniters=0,
            mininterval=0.2 if sys.stderr.isatty() else 60,
        )

    def filter(self, record):
        event = getattr(record, "event", None)
        if event == LogEvent.JOB_FINISHED:
            cost = self.costs.pop(record.job_id, 0)
            self.bar.desc = f"{self.jobs - len(self.costs)} of {self.jobs} jobs"
            self.bar.update(cost)
            if not self.costs:
                self.bar.close()
        is_routine = event in JOB_EVENTS or record.msg == "Select jobs to execute..."
        if record.levelno > logging.INFO or (self.costs and not is_routine):
            with tqdm.external_write_mode(file=sys.stderr):
                self.terminal.emit(record)
        return False


def show_progress():
    """With --quiet, --verbose or --printshellcmds, the output is Snakemake's own."""
    shown = workflow.output_settings
    is_asked = set(shown.quiet or ()) - {Quietness.HOST} or shown.verbose or shown.printshellcmds
    if len(workflow.dag) > 1 and not is_asked:
        for handler in logger.handlers:
            if handler.name == "DefaultStreamHandler":
                handler.addFilter(ProgressLine(handler))
