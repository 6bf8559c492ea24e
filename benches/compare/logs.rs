//! Generated logs: a trace, and the output of a large apply that was killed.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;

/// The line starts that tfdoctor reads, for `grep -E`.
pub const LINE_STARTS: &str = r#"^(Error: |│ Error: |\{"@level"|([a-z0-9_.]|\[[^]]*\])+( \(deposed object [0-9a-f]+\))?: (Creating|Creation complete|Modifying|Modifications complete|Destroying|Destruction complete|Refreshing state|Provisioning))"#;

const TIME: &str = "2027-01-02T10:00:00.123Z";

fn create(out: &mut impl Write, index: usize, is_json: bool) -> Result<()> {
    let (address, id) = (
        format!("module.zone[{}].aws_subnet.private[{}]", index / 50, index % 50),
        format!("subnet-{index:017x}"),
    );
    if !is_json {
        return Ok(writeln!(out, "{address}: Creating...\n{address}: Creation complete after 1s [id={id}]")?);
    }
    for (kind, id) in
        [("apply_start", String::new()), ("apply_complete", format!(r#","id_key":"id","id_value":"{id}""#))]
    {
        let hook = format!(
            r#"{{"resource":{{"addr":"{address}","resource_type":"aws_subnet"}},"action":"create"{id}}}"#
        );
        writeln!(
            out,
            r#"{{"@level":"info","@module":"terraform.ui","@timestamp":"{TIME}","hook":{hook},"type":"{kind}"}}"#
        )?;
    }
    Ok(())
}

/// Every object is lost.
pub fn write_killed(path: &Path, objects: usize, is_json: bool) -> Result<()> {
    let mut out = BufWriter::new(File::create(path)?);
    (0..objects).try_for_each(|index| create(&mut out, index, is_json))?;
    Ok(out.flush()?)
}

/// An apply of a hundred objects under `TF_LOG=trace`, with the kinds of line that the AWS provider gives.
pub fn write_trace(path: &Path, bytes: usize) -> Result<()> {
    let filler = format!(
        "{TIME} [TRACE] vertex \"module.zone.aws_subnet.private (expand)\": dynamic subgraph completed successfully\n\
         {TIME} [TRACE] dag/walk: vertex \"provider[\\\"registry.terraform.io/hashicorp/aws\\\"] (close)\" is waiting for \"aws_vpc.main\"\n\
         {TIME} [DEBUG] provider.terraform-provider-aws: HTTP Response Received: @module=aws aws.region=us-east-1 http.status_code=200 \
         rpc.method=DescribeSubnets rpc.service=EC2 tf_provider_addr=registry.terraform.io/hashicorp/aws tf_req_id=0e7b0d3c-6f0a-4f55-8a31-2c1d9b7e4a60 \
         tf_resource_type=aws_subnet tf_rpc=ApplyResourceChange\n  http.response.body=\n  | <DescribeSubnetsResponse><subnetSet><item>\
         <state>available</state><cidrBlock>10.0.1.0/24</cidrBlock></item></subnetSet></DescribeSubnetsResponse>\n"
    );
    let mut out = BufWriter::new(File::create(path)?);
    for index in 0..100 {
        (0..bytes / 100 / filler.len()).try_for_each(|_| out.write_all(filler.as_bytes()))?;
        create(&mut out, index, false)?;
    }
    Ok(out.flush()?)
}
