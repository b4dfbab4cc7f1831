from simbigflow.errors import plain_errors
from simbigflow.pipeline.download import download

with plain_errors():
    download(snakemake.params.url, snakemake.output[0])
